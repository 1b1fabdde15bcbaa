#include "password.h"

#include <crypt.h>
#include <gnutls/gnutls.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HASH_LENGTH = 60, HIGHEST_COST = 14 }; /* each step doubles it; 14 takes about a second */

static bool check_hash(json_t *value, struct pmc_error *error)
{
    static const char hint[] = "make one with `htpasswd -nBC 10 USER`";
    const char *hash = json_string_value(value);

    /* The value is never quoted: it may be a password that was pasted by mistake. */
    if (json_string_length(value) != HASH_LENGTH || strncmp(hash, "$2", 2) != 0 || hash[3] != '$' ||
        crypt_checksalt(hash) == CRYPT_SALT_INVALID)
        return pmc_fail(error, PMC_INVALID, hint, "this is not a bcrypt hash");
    if (strtol(hash + 4, NULL, 10) > HIGHEST_COST)
        return pmc_fail(error, PMC_INVALID, hint,
                        "at a cost above %d, one wrong password would hold up scrapes for seconds",
                        HIGHEST_COST);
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

static struct pmc_user *find_user(const struct pmc_passwords *passwords, const char *name)
{
    for (size_t i = 0; i < passwords->count; i++)
        if (strcmp(passwords->users[i].name, name) == 0)
            return &passwords->users[i];
    return NULL;
}

static struct pmc_digest digest_of(const struct pmc_user *user, const char *password)
{
    char salted[HASH_LENGTH + CRYPT_MAX_PASSPHRASE_SIZE];
    struct pmc_digest digest;

    snprintf(salted, sizeof salted, "%s%s", user->hash, password);
    digest = pmc_digest_of(salted);
    explicit_bzero(salted, sizeof salted);
    return digest;
}

bool pmc_passwords_recall(const struct pmc_passwords *passwords, const char *name,
                          const char *password)
{
    const struct pmc_user *user = find_user(passwords, name);
    struct pmc_digest digest = digest_of(user ? user : passwords->users, password);

    return user && pmc_digest_equal(&user->correct, &digest);
}

bool pmc_passwords_verify(struct pmc_passwords *passwords, const char *name, const char *password)
{
    struct pmc_user *user = find_user(passwords, name);
    const char *hash = (user ? user : passwords->users)->hash;
    struct crypt_data scratch = {0};
    const char *made = crypt_rn(password, hash, &scratch, sizeof scratch);

    if (!made || !user || gnutls_memcmp(made, hash, HASH_LENGTH) != 0)
        return false;
    user->correct = digest_of(user, password);
    return true;
}
