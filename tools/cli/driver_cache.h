/* PoCL offers no device without a folder for its kernels. */
#ifndef CLI_DRIVER_CACHE_H
#define CLI_DRIVER_CACHE_H

/* Call it before any thread starts. Gives PoCL a temporary folder if it cannot write to its own. */
void cli_prepare_driver_cache(void);

#endif
