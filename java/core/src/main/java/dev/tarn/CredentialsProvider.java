package dev.tarn;

/**
 * Gives credentials that change, such as those that a catalog vends. See {@link
 * TableOptions#credentials}.
 *
 * <p>A store asks once for all of its tables and threads, on a daemon thread. It asks again five
 * minutes before the credentials expire, or at half of their life if that is later, and every five
 * minutes if they name no expiry. Calls go on with the old ones meanwhile, and if the provider
 * fails.
 *
 * <p>Providers that are equal share their stores and their cache. So keep one for each principal,
 * and don't make a new lambda for each open.
 */
@FunctionalInterface
public interface CredentialsProvider {
  /** It has 30 seconds. What it throws reaches callers as a {@link PermissionDeniedException}. */
  Credentials fetch() throws Exception;
}
