#import "runtime.h"

@interface LGPerson : NSObject {
    NSString *hobby;
    NSString *_nickName;
}
@property(nonatomic, copy) NSString *nickName;
- (void)sayHello;
+ (void)sayHappy;
@end
