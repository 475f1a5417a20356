#import "runtime.h"

@implementation NSString (Search)
#if FAULT
- (BOOL)containsString:(NSString *)other { return NO; }
#else
- (BOOL)lg_containsString:(NSString *)other { return NO; }
#endif
@end
