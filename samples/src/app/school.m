#import "LGPerson.h"

typedef struct LGPoint { double x, y; } LGPoint;

@protocol LGLearner <NSObject>
@property(nonatomic, readonly) int grade;
- (BOOL)study:(NSString *)subject;
@optional
- (void)restThen:(void (^)(BOOL refreshed))done;
+ (int)enrolled;
@end

@interface LGStudent : LGPerson <LGLearner> {
    int _grade;
    __weak LGPerson *_mentor;
    BOOL _asleep;
    LGPoint _seat;
}
@property(nonatomic, weak) LGPerson *mentor;
@property(getter=isAsleep) BOOL asleep;
@property(nonatomic) LGPoint seat;
@property(class, readonly) int enrolled;
@end

@implementation LGStudent
@synthesize grade = _grade, mentor = _mentor, asleep = _asleep, seat = _seat;
+ (void)load { NSLog(@"students"); }
+ (int)enrolled { return 30; }
- (void)sayHello { [super sayHello]; }
- (BOOL)study:(NSString *)subject { return subject != nil; }
@end

@interface LGTeacher : LGPerson
@end

@implementation LGTeacher
+ (void)initialize { NSLog(@"teachers"); }
- (void)teach { NSLog(@"class"); }
@end

@implementation LGTeacher (Early)
- (void)teach { NSLog(@"early"); }
- (void)prepare { NSLog(@"prepare"); }
@end

@implementation LGTeacher (Late)
+ (void)load { NSLog(@"late load"); }
- (void)teach { NSLog(@"late"); }
@end

@implementation NSObject (LGLogging)
- (void)lg_log { NSLog(@"log"); }
@end

@interface LGView : UIView
@end

@implementation LGView
- (void)layoutSubviews { [super layoutSubviews]; }
@end

@implementation UIView (LGStyle)
- (void)lg_round:(double)radius { NSLog(@"%f", radius); }
@end

@interface LGRelay : NSObject
@end

@implementation LGRelay
- (id)forwardingTargetForSelector:(SEL)selector {
    return selector == @selector(teach) ? [LGTeacher new] : nil;
}
@end
