#import "LGPerson.h"

@implementation LGPerson
@synthesize nickName = _nickName;
- (void)sayHello { NSLog(@"hello"); }
+ (void)sayHappy { NSLog(@"happy"); }
@end
