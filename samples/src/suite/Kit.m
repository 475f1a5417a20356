#import "Base.h"

@implementation Shape (Kit)
+ (void)load { NSLog(@"Kit"); }
- (void)draw { NSLog(@"kit"); }
- (void)describe { NSLog(@"from Kit"); }
@end

// Base has a class of this name too.
@interface Logger : NSObject {
    int level;
}
@end

@implementation Logger
- (void)logKit { NSLog(@"kit"); }
@end

@interface KitLogger : Logger
@end

@implementation KitLogger
@end
