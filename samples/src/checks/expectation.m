#import "runtime.h"

@interface Widget : NSObject
@end

@implementation Widget
#if FAULT
- (void)tapped {}
#else
- (void)tapped:(id)sender {}
#endif
@end
