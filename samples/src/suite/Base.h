#import "runtime.h"

@interface Shape : NSObject {
#ifdef GROWN  // the library has gained ivars since its clients were built
    long extra[3];
#endif
}
- (void)draw;
- (int)area;
@end

// No library has it at run time.
__attribute__((weak_import))
@interface Novelty : NSObject
@end
