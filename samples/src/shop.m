// Two releases of a library. RELEASE is 1 or 2.
#import "runtime.h"

@protocol Payer
- (void)pay;
#if RELEASE == 2
- (void)refund;
#endif
@end

@interface Item : NSObject
#if RELEASE == 2
@property(nonatomic) int stock;
#endif
@end

@implementation Item
- (void)wrap {}
#if RELEASE == 1
- (float)price { return 1; }
- (void)discount {}
#else
+ (void)load {}
- (double)price { return 1; }
- (void)label {}
#endif
@end

#if RELEASE == 1
@interface Book : Item <Payer>
#else
@interface Book : Item { int pages; }
#endif
@end

@implementation Book
- (void)pay {}
#if RELEASE == 1
- (void)label {}
#endif
@end

#if RELEASE == 1
@interface Coupon : NSObject
@end

@implementation Coupon
@end
#else
@implementation Item (Gift)
- (void)wrap {}
@end
#endif

id payerProtocol(void) { return @protocol(Payer); }
