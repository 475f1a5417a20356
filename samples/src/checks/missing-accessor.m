#import "runtime.h"

@interface Widget : NSObject
@property int size;
@end

@implementation Widget
@dynamic size;
- (int)size { return 1; }
#if !FAULT
+ (BOOL)resolveInstanceMethod:(SEL)selector { return NO; }
#endif
@end
