// Message is sent sendMessage:. A macro chooses how it answers.
#import "runtime.h"

@interface Courier : NSObject
@end

@implementation Courier
- (void)sendMessage:(NSString *)text { NSLog(@"courier: %@", text); }
@end

@interface Message : NSObject
@end

static void deliver(id self, SEL _cmd, NSString *text) { NSLog(@"added: %@", text); }

@implementation Message
#if IMPLEMENTS
- (void)sendMessage:(NSString *)text { NSLog(@"own: %@", text); }
- (id)forwardingTargetForSelector:(SEL)selector { return [Courier new]; }
#elif RESOLVES
+ (BOOL)resolveInstanceMethod:(SEL)selector {
    if (selector == @selector(sendMessage:))
        return class_addMethod(self, selector, (IMP)deliver, "v@:@");
    if (selector == @selector(sendBlock:)) {
        IMP imp = imp_implementationWithBlock(^(id receiver, NSString *text) { NSLog(text); });
        return class_addMethod([self class], selector, imp, "v@:@");
    }
    return [super resolveInstanceMethod:selector];
}
#elif RESOLVES_CLASS
+ (BOOL)resolveClassMethod:(SEL)selector {
    if (selector == @selector(sendMessage:))
        return class_addMethod(object_getClass(self), selector, (IMP)deliver, "v@:@");
    if (selector == @selector(misplaced:))
        return class_addMethod(self, selector, (IMP)deliver, "v@:@");
    return [super resolveClassMethod:selector];
}
#elif FORWARDS
- (id)forwardingTargetForSelector:(SEL)selector {
    if (selector == @selector(sendMessage:)) return [[Courier alloc] init];
    return [super forwardingTargetForSelector:selector];
}
#elif INVOKES
- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector {
    NSMethodSignature *signature = [super methodSignatureForSelector:selector];
    if (!signature && selector == @selector(sendMessage:))
        signature = [NSMethodSignature signatureWithObjCTypes:"v@:@"];
    return signature;
}
- (void)forwardInvocation:(NSInvocation *)invocation {
    Courier *courier = [Courier new];
    if ([courier respondsToSelector:invocation.selector]) [invocation invokeWithTarget:courier];
    else [super forwardInvocation:invocation];
}
#endif
@end
