#import "LGPerson.h"

int main(void) {
    [[[LGPerson alloc] init] sayHello];
    [LGPerson sayHappy];
    return 0;
}
