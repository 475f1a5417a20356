"""The APIs that an auditor asks about, by topic. The choice is a judgement, and not Apple's."""

from machoscope.model.linking import CLASS_SYMBOL

# A name that starts with @ is a class's. Each function goes without its underscore.
_SYMBOLS = {
    "advertising": "@ASIdentifierManager @ATTrackingManager @AAAttribution",
    "Bluetooth": "@CBCentralManager @CBPeripheralManager @IOBluetoothDevice",
    "calendars": "@EKEventStore",
    "camera and microphone": """@AVCaptureDevice @AVCaptureSession @AVAudioRecorder
        @SFSpeechRecognizer @UIImagePickerController AudioQueueNewInput""",
    "contacts": "@CNContactStore ABAddressBookCreate ABAddressBookCreateWithOptions",
    "device identity": """@CTTelephonyNetworkInfo @CTCarrier @DCDevice gethostuuid getifaddrs
        IORegistryEntryCreateCFProperty CNCopyCurrentNetworkInfo @NEHotspotNetwork uname
        sysctlbyname""",
    "health and motion": "@HKHealthStore @CMMotionManager @CMPedometer @CMMotionActivityManager",
    "input monitoring": "CGEventTapCreate AXIsProcessTrusted IOHIDManagerCreate",
    "keychain": """SecItemAdd SecItemCopyMatching SecItemDelete SecItemUpdate
        SecKeychainFindGenericPassword @LAContext""",
    "loading code": "dlopen dlsym NSCreateObjectFileImageFromMemory @JSContext mprotect vm_protect",
    "location": "@CLLocationManager @CLGeocoder",
    "network": """@NSURLSession @NSURLConnection @WKWebView @UIWebView socket connect bind
        nw_connection_create CFStreamCreatePairWithSocketToHost""",
    "pasteboard": "@UIPasteboard @NSPasteboard",
    "photos and media": "@PHPhotoLibrary @PHAsset @ALAssetsLibrary @MPMediaLibrary @MPMediaQuery",
    "processes": """@NSTask @NSAppleScript fork execve execv execvp posix_spawn posix_spawnp popen
        system ptrace task_for_pid task_set_exception_ports sysctl""",
    "screen capture": """@RPScreenRecorder @SCStream CGWindowListCreateImage CGDisplayCreateImage
        CGDisplayStreamCreate""",
}
_SELECTORS = {
    "advertising": "advertisingIdentifier",
    "device identity": "identifierForVendor",
    "input monitoring": "addGlobalMonitorForEventsMatchingMask:handler:",
    "installed apps": "canOpenURL: runningApplications",
    "screen capture": "drawViewHierarchyInRect:afterScreenUpdates:",
}
TOPIC_BY_SYMBOL = {
    CLASS_SYMBOL + name[1:] if name[0] == "@" else f"_{name}": topic
    for topic, names in _SYMBOLS.items()
    for name in names.split()
}
TOPIC_BY_SELECTOR = {name: topic for topic, names in _SELECTORS.items() for name in names.split()}
