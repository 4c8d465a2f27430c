// Adds --stamp to a main that does not know of it.

void RegisterStamp();

[[maybe_unused]] static const bool kRegistered = (RegisterStamp(), true);
