#import "runtime.h"

#if FAULT
SEL identifier(void) { return @selector(uniqueIdentifier); }
#else
SEL identifier(void) { return @selector(identifierForVendor); }
#endif
