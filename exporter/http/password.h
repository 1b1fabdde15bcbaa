/* The users of a web config file, and their bcrypt hashes. */
#pragma once

#include "exporter/access/secret.h"

struct pmc_passwords {
    size_t count;
    struct pmc_user {
        const char *name, *hash;   /* borrowed from the document */
        struct pmc_digest correct; /* of the hash and the password that last matched it */
    } * users;
};

/* `users` maps names to hashes and may be NULL. Release the passwords, whatever the result. */
bool pmc_passwords_load(struct pmc_passwords *passwords, json_t *users, struct pmc_error *error);
void pmc_passwords_release(struct pmc_passwords *passwords);

/* Quick: whether this password has been verified before. */
bool pmc_passwords_recall(const struct pmc_passwords *passwords, const char *name,
                          const char *password);
/* Slow, and as slow for a user who does not exist. There must be a user. */
bool pmc_passwords_verify(struct pmc_passwords *passwords, const char *name, const char *password);
