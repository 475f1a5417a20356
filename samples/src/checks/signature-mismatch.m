#import "runtime.h"

@interface Widget : NSObject
@end

@implementation Widget
- (id)scale:(long)factor name:(const char *)name { return nil; }
@end

@interface Button : Widget
@end

@implementation Button
#if FAULT
- (id)scale:(double)factor name:(const char *)name { return nil; }
#else
- (Button *)scale:(unsigned long)factor name:(char *)name { return nil; }
#endif
@end
