/* Shared objects that cannot be loaded, one for each macro. With none, it has no table. */
#include <ridge/plugin.h>

#include <stdlib.h>

#if defined(NEWER)
const ridge_plugin ridge_plugin_table = {.version = RIDGE_PLUGIN_VERSION + 1};
#elif defined(UNDEFINED)
extern const ridge_format ridge_format_of_tomorrow;
static const ridge_format *const formats[] = {&ridge_format_of_tomorrow, NULL};
RIDGE_PLUGIN(.name = "undefined", .formats = formats);
#elif defined(ABORTS)
__attribute__((constructor)) static void start(void)
{
    abort();
}
#endif
