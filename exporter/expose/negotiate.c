#include "negotiate.h"

#include <stdlib.h>
#include <string.h>

struct span {
    const char *text;
    size_t length;
};

/* One element of a list such as "text/plain;version=0.0.4;q=0.5". */
struct offer {
    struct span name, version, proto, encoding;
    double quality;
};

static bool is(struct span span, const char *word)
{
    return span.length == strlen(word) && strncasecmp(span.text, word, span.length) == 0;
}

/* The next word, quoted or not, less the blanks around it. */
static struct span take_word(const char **at)
{
    struct span word;
    bool quoted;

    *at += strspn(*at, " \t");
    quoted = **at == '"';
    word.text = quoted ? *at + 1 : *at;
    word.length = strcspn(word.text, quoted ? "\"" : " \t,;=");
    *at = word.text + word.length;
    *at += strcspn(*at, ",;=");
    return word;
}

static bool take_offer(const char **at, struct offer *offer)
{
    if (!*at || !**at)
        return false;
    *offer = (struct offer){.name = take_word(at), .quality = 1};
    while (**at) {
        char separator = *(*at)++;

        if (separator == ',')
            break;
        struct span key = take_word(at), value;
        if (**at != '=')
            continue;
        (*at)++;
        value = take_word(at);
        if (is(key, "q"))
            offer->quality = strtod(value.text, NULL);
        else if (is(key, "version"))
            offer->version = value;
        else if (is(key, "proto"))
            offer->proto = value;
        else if (is(key, "encoding"))
            offer->encoding = value;
    }
    return true;
}

static bool offers(const struct offer *offer, const char *type, const char *version)
{
    return is(offer->name, type) && (!offer->version.length || is(offer->version, version));
}

enum pmc_format pmc_negotiate_format(const char *accept)
{
    double protobuf = 0, open = 0, text = -1, any = 0;
    struct offer offer;

    while (take_offer(&accept, &offer)) {
        if (is(offer.name, "application/vnd.google.protobuf") &&
            is(offer.proto, "io.prometheus.client.MetricFamily") && is(offer.encoding, "delimited"))
            protobuf = PMC_MAX(protobuf, offer.quality);
        else if (offers(&offer, "application/openmetrics-text", "1.0.0"))
            open = PMC_MAX(open, offer.quality);
        else if (offers(&offer, "text/plain", "0.0.4"))
            text = PMC_MAX(text, offer.quality);
        else if (is(offer.name, "text/*") || is(offer.name, "*/*"))
            any = PMC_MAX(any, offer.quality);
    }
    /* A wildcard speaks for text only where text is not named, and loses a tie to what is. */
    bool text_is_named = text >= 0;
    bool protobuf_beats_text = text_is_named ? protobuf > text : protobuf >= any;
    bool open_beats_text = open >= (text_is_named ? text : any);

    if (protobuf > open && protobuf_beats_text)
        return PMC_FORMAT_PROTOBUF;
    return open > 0 && open_beats_text ? PMC_FORMAT_OPENMETRICS : PMC_FORMAT_TEXT;
}

bool pmc_negotiate_gzip(const char *accept_encoding)
{
    struct offer offer;
    bool any = false;

    while (take_offer(&accept_encoding, &offer)) {
        if (is(offer.name, "gzip"))
            return offer.quality > 0;
        if (is(offer.name, "*"))
            any = offer.quality > 0;
    }
    return any;
}
