#import "Base.h"

@interface Circle : Shape {
    double radius;
}
@end

@implementation Circle
+ (void)load { NSLog(@"Circle"); }
- (int)area { return 3; }
@end

@implementation Shape (App)
- (void)describe { NSLog(@"from the app"); }
@end

@interface Gadget : Novelty
@end

@implementation Gadget
+ (void)load { NSLog(@"never"); }
- (void)spin { NSLog(@"spin"); }
@end

int main(void) { return 0; }
