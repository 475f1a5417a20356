#import "runtime.h"

// The build cuts the faulty one short.
@interface Widget : NSObject
@end

@implementation Widget
@end
