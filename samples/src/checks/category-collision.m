#import "runtime.h"

#if LIBRARY
@implementation NSString (Library)
+ (void)load {}
- (void)trim {}
@end
#else
@implementation NSString (App)
+ (void)load {}
#if FAULT
- (void)trim {}
#else
+ (void)trim {}
#endif
@end
#endif
