#import "runtime.h"

// The twin is linked with -ObjC.
@interface NSString (Extras)
- (void)shout;
@end

#if LIBRARY
@implementation NSString (Extras)
- (void)shout {}
- (void)unused {}
@end
#else
void greet(NSString *text) { [text shout]; }
#endif
