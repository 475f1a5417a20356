#import "runtime.h"

@protocol Drawing <NSObject>
- (void)draw;
@optional
- (void)erase;
@end

@interface Widget : NSObject
@end

@implementation Widget
#if !FAULT
- (void)draw {}
#endif
@end

@interface Button : Widget <Drawing>
@end

@implementation Button
@end
