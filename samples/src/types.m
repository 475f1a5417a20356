// One of each kind of type that an encoding can hold.
#import "runtime.h"

typedef struct { float x, y; } Pair;
struct Node { struct Node *next; int value; };
struct Frame { Pair origin; struct Size { double width, height; } size; };
union Number { long long whole; double real; char bytes[8]; };
struct Opaque;

@protocol Source <NSObject>
- (void)fetch:(NSString *)key done:(int (^)(NSString *value, BOOL last))done;
@optional
@property(nonatomic, copy) NSString *label;
+ (id<Source>)shared;
@end

@interface Types : NSObject {
    char letter;
    unsigned short count;
    unsigned flag : 1;
    unsigned mode : 3;
    int grid[2][3];
    struct { unsigned dirty : 1; unsigned kind : 7; } state;
    struct Frame frame;
    union Number number;
    struct Node *head;
    struct Opaque *handle;
    const char *text;
    int (*compare)(int, int);
    void (^callback)(void);
    id<Source> source;
    __weak NSString *note;
    Class kind;
    SEL action;
    _Atomic(int) ticket;
    _Complex double wave;
    long double precise;
}
@property(nonatomic, readonly) struct Frame bounds;
@property(copy, getter=handler, setter=useHandler:) void (^onDone)(int);
@property(nonatomic, weak) id<Source> delegate;
@property(nonatomic, strong) NSString *title;
@end

@implementation Types
@dynamic title;
- (Pair)middleOf:(struct Frame)frame scale:(float)scale { return (Pair){scale, 0}; }
- (union Number)number:(const char *)text base:(unsigned long long)base { return number; }
- (oneway void)post:(in bycopy id)message error:(out __autoreleasing id *)error { ticket++; }
- (int (*)(int, int))comparator { return compare; }
- (void)walk:(struct Node *)list with:(void (^)(int))visit { visit(list->value); }
- (int)add:(int)first :(int)second { return first + second; }
+ (id)protocolObject { return @protocol(Source); }
@end
