// Just enough of Apple's runtime and Foundation for the samples to compile without an SDK.
#pragma once

typedef __SIZE_TYPE__ size_t;
typedef unsigned long NSUInteger;
typedef long NSInteger;
#if __cplusplus
typedef bool BOOL;
#elif __OBJC_BOOL_IS_BOOL
typedef _Bool BOOL;
#else
typedef signed char BOOL;
#endif
#define YES ((BOOL)1)
#define NO ((BOOL)0)
#define nil ((void *)0)
typedef void (*IMP)(void);
typedef struct objc_method *Method;

@class NSString, NSMethodSignature, NSInvocation, Protocol;

@protocol NSObject
- (Class)class;
- (BOOL)isEqual:(id)other;
- (BOOL)isKindOfClass:(Class)cls;
- (BOOL)respondsToSelector:(SEL)selector;
- (BOOL)conformsToProtocol:(Protocol *)protocol;
@end

__attribute__((objc_root_class))
@interface NSObject <NSObject> {
    Class isa;
}
+ (instancetype)alloc;
+ (instancetype)allocWithZone:(void *)zone;
+ (instancetype)new;
+ (Class)class;
+ (void)load;
+ (void)initialize;
+ (BOOL)resolveInstanceMethod:(SEL)selector;
+ (BOOL)resolveClassMethod:(SEL)selector;
+ (BOOL)instancesRespondToSelector:(SEL)selector;
+ (NSMethodSignature *)instanceMethodSignatureForSelector:(SEL)selector;
+ (IMP)instanceMethodForSelector:(SEL)selector;
- (instancetype)init;
- (id)forwardingTargetForSelector:(SEL)selector;
- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector;
- (void)forwardInvocation:(NSInvocation *)invocation;
- (void)doesNotRecognizeSelector:(SEL)selector;
@end

__attribute__((objc_root_class))
@interface NSProxy <NSObject> {
    Class isa;
}
+ (id)alloc;
@end

@interface NSString : NSObject
@property(readonly) NSUInteger length;
@property(readonly) const char *UTF8String;
+ (instancetype)stringWithFormat:(NSString *)format, ...;
- (BOOL)isEqualToString:(NSString *)other;
- (BOOL)hasPrefix:(NSString *)prefix;
- (BOOL)hasSuffix:(NSString *)suffix;
@end

@interface NSMethodSignature : NSObject
+ (NSMethodSignature *)signatureWithObjCTypes:(const char *)types;
@end

@interface NSInvocation : NSObject
@property SEL selector;
@property(assign) id target;
- (void)invoke;
- (void)invokeWithTarget:(id)target;
@end

@interface UIView : NSObject
- (void)layoutSubviews;
@end

Class object_getClass(id object);
Class objc_getClass(const char *name);
Class objc_getMetaClass(const char *name);
BOOL class_addMethod(Class cls, SEL selector, IMP imp, const char *types);
Method class_getInstanceMethod(Class cls, SEL selector);
IMP method_getImplementation(Method method);
const char *method_getTypeEncoding(Method method);
IMP imp_implementationWithBlock(id block);
struct objc_method_description { SEL name; char *types; };
struct objc_method_description protocol_getMethodDescription(Protocol *, SEL, BOOL, BOOL);
const char *sel_getName(SEL selector);
SEL sel_registerName(const char *name);
BOOL sel_isEqual(SEL first, SEL second);
NSString *NSStringFromSelector(SEL selector);
SEL NSSelectorFromString(NSString *name);
Class NSClassFromString(NSString *name);
void NSLog(NSString *format, ...);
int strcmp(const char *first, const char *second);
int strncmp(const char *first, const char *second, size_t most);
size_t strlen(const char *text);
char *strchr(const char *text, int character);
char *getenv(const char *name);
void dispatch_once(long *token, void (^block)(void));
