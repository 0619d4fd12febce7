package dev.tarn;

import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a {@link CredentialsProvider} gives. Nothing shows its secrets again. */
public final class Credentials {
  private static final Instant LATEST = Instant.parse("9999-01-01T00:00:00Z");

  private final String keyId;
  private final String secret;
  private final @Nullable String token;
  private final @Nullable Instant expiry;

  private Credentials(
      String keyId, String secret, @Nullable String token, @Nullable Instant expiry) {
    this.keyId = Objects.requireNonNull(keyId, "accessKeyId");
    this.secret = Objects.requireNonNull(secret, "secretAccessKey");
    this.token = token;
    this.expiry = expiry;
  }

  /** For S3. Keys that are not temporary have no session token. */
  public static Credentials keys(
      String accessKeyId, String secretAccessKey, @Nullable String sessionToken) {
    return new Credentials(accessKeyId, secretAccessKey, sessionToken, null);
  }

  /** For Google Cloud Storage and Azure. */
  public static Credentials bearerToken(String token) {
    return new Credentials("", "", Objects.requireNonNull(token, "token"), null);
  }

  /** Returns a copy that is renewed before that time. */
  public Credentials expiringAt(Instant time) {
    return new Credentials(keyId, secret, token, Objects.requireNonNull(time, "time"));
  }

  Bridge.Credentials toBridge() {
    return new Bridge.Credentials(
        keyId, secret, token, expiry == null ? null : withinRange(expiry));
  }

  private static Instant withinRange(Instant time) {
    if (time.isBefore(Instant.EPOCH)) {
      return Instant.EPOCH;
    }
    return time.isBefore(LATEST) ? time : LATEST;
  }

  @Override
  public String toString() {
    return "Credentials[expiry=" + expiry + "]";
  }
}
