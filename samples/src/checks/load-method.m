#import "runtime.h"

@interface Widget : NSObject
@end

@implementation Widget
#if FAULT
+ (void)load {}
#else
+ (void)initialize {}
#endif
@end
