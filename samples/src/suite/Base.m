#import "Base.h"

@implementation Shape
+ (void)load { NSLog(@"Shape"); }
- (void)draw { NSLog(@"shape"); }
- (int)area { return 0; }
- (void)erase { NSLog(@"erase"); }
@end

@interface Logger : NSObject
@end

@implementation Logger
- (void)logBase { NSLog(@"base"); }
@end

@interface BaseLogger : Logger
@end

@implementation BaseLogger
@end

#ifdef WITH_NOVELTY
@implementation Novelty
@end
#endif
