// Holds the precompiled header that the compiler's targets share.
