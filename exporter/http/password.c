#include "password.h"

#include <crypt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/log.h"

/* Each step doubles the time, and 14 takes about a second. */
enum { HIGHEST_QUICK_COST = 14, HIGHEST_COST = 19 };

static bool check_hash(json_t *value, struct pmc_error *error)
{
    static const char hint[] = "make one with `htpasswd -nBC 10 USER`";
    const char *hash = json_string_value(value);

    /* The value is never quoted: it may be a password that was pasted by mistake. */
    if (json_string_length(value) != PMC_HASH_LENGTH || strncmp(hash, "$2", 2) != 0 ||
        hash[3] != '$' || crypt_checksalt(hash) == CRYPT_SALT_INVALID)
        return pmc_fail(error, PMC_INVALID, hint, "this is not a bcrypt hash");
    if (strtol(hash + 4, NULL, 10) > HIGHEST_COST)
        return pmc_fail(error, PMC_INVALID, hint,
                        "at a cost above %d, one check of a password would take a minute or more",
                        HIGHEST_COST);
    if (strtol(hash + 4, NULL, 10) > HIGHEST_QUICK_COST)
        pmc_log(PMC_WARN, "web config: a bcrypt cost is so high that a first scrape may time out");
    return true;
}

bool pmc_passwords_load(struct pmc_passwords *passwords, json_t *users, struct pmc_error *error)
{
    const char *name;
    json_t *hash;

    passwords->users = calloc(json_object_size(users) + 1, sizeof *passwords->users);
    if (!passwords->users)
        return pmc_fail_memory(error);
    json_object_foreach(users, name, hash) {
        if (!check_hash(hash, error))
            return pmc_fail_within(error, "%.80s", name);
        passwords->users[passwords->count++] =
            (struct pmc_user){.name = name, .hash = json_string_value(hash)};
    }
    return true;
}

void pmc_passwords_release(struct pmc_passwords *passwords)
{
    free(passwords->users);
}

struct pmc_user *pmc_passwords_find(const struct pmc_passwords *passwords, const char *name)
{
    for (size_t i = 0; i < passwords->count; i++)
        if (strcmp(passwords->users[i].name, name) == 0)
            return &passwords->users[i];
    return NULL;
}

struct pmc_digest pmc_password_digest(const struct pmc_user *user, const char *password)
{
    char salted[PMC_HASH_LENGTH + CRYPT_MAX_PASSPHRASE_SIZE];
    struct pmc_digest digest;

    snprintf(salted, sizeof salted, "%s%s", user->hash, password);
    digest = pmc_digest_of(salted);
    explicit_bzero(salted, sizeof salted);
    return digest;
}

bool pmc_passwords_recall(const struct pmc_passwords *passwords, const char *name,
                          const char *password)
{
    const struct pmc_user *user = pmc_passwords_find(passwords, name);
    struct pmc_digest digest = pmc_password_digest(user ? user : passwords->users, password);

    return user && pmc_digest_equal(&user->correct, &digest);
}
