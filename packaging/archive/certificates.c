/* The libcurl that an archive carries cannot know where this system keeps its trusted certificates,
 * so each handle is told, before any --ca-file is applied. */
#include <curl/curl.h>
#include <unistd.h>

/* Debian's, Red Hat's and SUSE's. */
static const char *const BUNDLES[] = {"/etc/ssl/certs/ca-certificates.crt",
                                      "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"};

/* The names are those of the linker's --wrap. */
CURL *real_easy_init(void) __asm__("__real_curl_easy_init");
CURL *trusting_easy_init(void) __asm__("__wrap_curl_easy_init");

CURL *trusting_easy_init(void)
{
    CURL *curl = real_easy_init();

    for (size_t i = 0; curl && i < sizeof(BUNDLES) / sizeof(*BUNDLES); i++) {
        if (access(BUNDLES[i], R_OK) == 0) {
            curl_easy_setopt(curl, CURLOPT_CAINFO, BUNDLES[i]);
            break;
        }
    }
    return curl;
}
