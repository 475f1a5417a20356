#import "runtime.h"

#if LIBRARY && !FAULT
#define Widget LibraryWidget
#endif

@interface Widget : NSObject {
#if LIBRARY
    int extra;
#endif
}
@end

@implementation Widget
@end
