// Hooks that the emulator must decide, and hooks that it must leave alone.
#import "runtime.h"

#define CLASS(name) @interface name : NSObject @end @implementation name
#define TARGET - (id)forwardingTargetForSelector:(SEL)selector
#define ANY_SIGNATURE \
    - (NSMethodSignature *)methodSignatureForSelector:(SEL)selector { \
        return [NSMethodSignature signatureWithObjCTypes:"v@:"]; \
    }

static void added(id self, SEL _cmd) {}
id chosen;
int enabled;

CLASS(Worker)
- (void)work {}
+ (void)hire {}
@end

CLASS(ByPrefix)
+ (BOOL)resolveInstanceMethod:(SEL)selector {
    const char *name = sel_getName(selector);
    if (strncmp(name, "get", 3) == 0 && !strchr(name, ':') && strlen(name) > 3)
        return class_addMethod(self, selector, (IMP)added, "v@:");
    return YES;
}
@end

@interface ByPrefixChild : ByPrefix @end
@implementation ByPrefixChild
+ (BOOL)resolveInstanceMethod:(SEL)selector { return [super resolveInstanceMethod:selector]; }
@end

CLASS(Aliasing)
- (void)real {}
+ (BOOL)resolveInstanceMethod:(SEL)selector {
    if (!sel_isEqual(selector, NSSelectorFromString(@"alias"))) return NO;
    Method method = class_getInstanceMethod(self, sel_registerName("real"));
    return class_addMethod(self, selector, method_getImplementation(method), method_getTypeEncoding(method));
}
@end

CLASS(ByName)
TARGET {
    NSString *name = NSStringFromSelector(selector);
    if ([name isEqualToString:@"hire"]) return NSClassFromString(@"Worker");
    return [name hasPrefix:@"wo"] ? [Worker new] : self;
}
@end

@protocol Working
- (void)work;
@end

CLASS(ByProtocol)
TARGET {
    BOOL declared = protocol_getMethodDescription(@protocol(Working), selector, YES, YES).name != 0;
    return declared ? [Worker new] : nil;
}
@end

CLASS(Renaming)
ANY_SIGNATURE
- (void)forwardInvocation:(NSInvocation *)invocation {
    invocation.selector = @selector(work);
    invocation.target = [Worker new];
    [invocation invoke];
}
@end

CLASS(Swallowing)
ANY_SIGNATURE
- (void)forwardInvocation:(NSInvocation *)invocation {}
@end

CLASS(Refusing)
ANY_SIGNATURE
- (void)forwardInvocation:(NSInvocation *)invocation {
    [self doesNotRecognizeSelector:invocation.selector];
}
@end

CLASS(Learning)
ANY_SIGNATURE
- (void)forwardInvocation:(NSInvocation *)invocation {
    class_addMethod([self class], invocation.selector, (IMP)added, "v@:");
    [invocation invokeWithTarget:self];
}
@end

CLASS(Multicasting)
ANY_SIGNATURE
- (void)forwardInvocation:(NSInvocation *)invocation {
    [invocation invokeWithTarget:[Worker new]];
    [invocation invokeWithTarget:[NSObject new]];
}
@end

CLASS(Catching)
ANY_SIGNATURE
- (void)forwardInvocation:(NSInvocation *)invocation {
    @try { [invocation invokeWithTarget:[NSObject new]]; }
    @catch (...) { [invocation invokeWithTarget:[Worker new]]; }
}
@end

CLASS(Formatting)
- (void)my_work {}
+ (BOOL)resolveInstanceMethod:(SEL)selector {
    if (selector != @selector(work)) return NO;
    NSString *name = [NSString stringWithFormat:@"%s_%@", "my", NSStringFromSelector(selector)];
    IMP imp = [self instanceMethodForSelector:NSSelectorFromString(name)];
    return class_addMethod(self, selector, imp, "v@:");
}
@end

CLASS(HalfDone)
+ (BOOL)resolveInstanceMethod:(SEL)selector {
    return class_addMethod(self, selector, (IMP)added, "v@:") && getenv("MORE");
}
@end

CLASS(Ping)
TARGET { return [objc_getClass("Pong") new]; }
@end

CLASS(Pong)
TARGET { return [Ping new]; }
@end

@interface Holder : NSObject
@property(nonatomic, strong) id target;
@end
@implementation Holder
- (instancetype)init {
    if ((self = [super init])) _target = [Worker new];
    return self;
}
TARGET { return selector == @selector(never) ? nil : self.target; }
@end

CLASS(Building)
TARGET { return [Holder new].target; }
@end

@interface WeakProxy : NSProxy { __weak id _target; } @end
@implementation WeakProxy
ANY_SIGNATURE
- (void)forwardInvocation:(NSInvocation *)invocation { [invocation invokeWithTarget:_target]; }
@end

@interface Flagged : NSObject { BOOL _on; } @end
@implementation Flagged
TARGET { return _on ? [Worker new] : nil; }
@end

CLASS(ByGlobal)
TARGET { return chosen; }
+ (BOOL)resolveClassMethod:(SEL)selector {
    return enabled || class_addMethod(object_getClass(self), selector, (IMP)added, "v@:");
}
@end

CLASS(ByEnvironment)
TARGET { return getenv("FORWARD") ? [Worker new] : nil; }
@end

CLASS(Spinning)
TARGET { for (volatile int n = 0;; n++) {} }
@end

CLASS(Recursing)
+ (BOOL)resolveInstanceMethod:(SEL)selector { return class_getInstanceMethod(self, selector) != 0; }
@end

CLASS(SystemCall)
TARGET {
#if __x86_64__
    __asm__ volatile("syscall");
#else
    __asm__ volatile("svc #0x80");
#endif
    return nil;
}
@end

CLASS(Timed)
TARGET {
    unsigned long ticks;
#if __x86_64__
    ticks = __builtin_ia32_rdtsc();
#else
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    return ticks & 64 ? [Worker new] : nil;
}
@end
