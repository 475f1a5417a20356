#import "Base.h"

// The app has a Circle too, but an extension is a process of its own.
@interface Circle : Shape
@end

@implementation Circle
- (void)share { NSLog(@"share"); }
@end

int main(void) { return 0; }
