#import "runtime.h"

@interface LGPerson : NSObject {
    NSString *hobby;
#if !__OBJC2__  // the legacy runtime cannot synthesize an ivar
    NSString *_nickName;
#endif
}
@property(nonatomic, copy) NSString *nickName;
- (void)sayHello;
+ (void)sayHappy;
@end
