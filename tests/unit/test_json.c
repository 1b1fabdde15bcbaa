/* Our writer of JSON against jansson's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "pmc/json.h"
#include "pmc/util.h"

#define DOCUMENT                                                                                   \
    "{\"a\\\"\\n\": [1, 2.5, [], {}, [null, true]], \"\xc3\xbf\": {\"b\": \"\xc3\xbf\\\\\"}}"

static void a_document_is_written_as_jansson_writes_it(void **state PMC_UNUSED)
{
    const size_t flags[] = {JSON_COMPACT, JSON_INDENT(2)};
    json_t *document = json_loads(DOCUMENT, 0, NULL);

    assert_non_null(document);
    for (size_t i = 0; i < PMC_COUNT(flags); i++) {
        char *ours = pmc_json_dump(document, flags[i]), *theirs = json_dumps(document, flags[i]);

        assert_string_equal(ours, theirs);
        free(ours);
        free(theirs);
    }
    json_decref(document);
    assert_null(pmc_json_dump(NULL, JSON_COMPACT));
}

static void a_rendered_value_stays_on_one_line(void **state PMC_UNUSED)
{
    json_t *document = json_pack("[o]", pmc_json_render(json_loads(DOCUMENT, 0, NULL)));
    char *text = pmc_json_dump(document, JSON_INDENT(2));

    assert_string_equal(text, "[\n  " DOCUMENT "\n]");
    free(text);
    json_decref(document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_is_written_as_jansson_writes_it),
        cmocka_unit_test(a_rendered_value_stays_on_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
