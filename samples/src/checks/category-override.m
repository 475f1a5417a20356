#import "runtime.h"

@interface Widget : NSObject
@end

@interface Button : Widget
@end

@implementation Widget
- (void)draw {}
@end

@implementation Button
@end

#if FAULT
@implementation Widget (Fancy)
#else
@implementation Button (Fancy)
#endif
- (void)draw {}
@end
