// Adds --stamp and --picky to a main that does not know of them.

void RegisterPicky();
void RegisterStamp();

[[maybe_unused]] static const bool kRegistered = (RegisterStamp(), RegisterPicky(), true);
