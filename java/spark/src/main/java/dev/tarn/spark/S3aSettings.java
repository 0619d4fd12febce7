package dev.tarn.spark;

import dev.tarn.UnsupportedException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;

/** Turns Hadoop's {@code fs.s3a.*} settings into storage options. It needs no hadoop-aws. */
final class S3aSettings {
  private static final String PREFIX = "fs.s3a.";

  /** Providers that look where Tarn does by itself. */
  private static final Pattern FOLLOWED =
      Pattern.compile(
          ".*\\.(SimpleAWS|TemporaryAWS|EnvironmentVariable|IAMInstance|InstanceProfile|Container|Profile|ProfileAWS|WebIdentityToken|WebIdentityTokenFile|Default|DefaultAWS|EC2Container)CredentialsProvider(Chain|Wrapper)?");

  private final Configuration hadoop;
  private final String bucket;
  private final Map<String, String> options = new TreeMap<>();

  private S3aSettings(Configuration hadoop, String bucket) {
    this.hadoop = hadoop;
    this.bucket = bucket;
  }

  /**
   * Tarn's own options in {@code given} win. Any of Hadoop's that it has are laid over the
   * session's.
   */
  static Map<String, String> beneath(Map<String, String> given, String uri, Configuration hadoop) {
    Map<String, String> own = new TreeMap<>();
    given.forEach(
        (name, value) -> {
          if (name.startsWith(PREFIX)) {
            hadoop.set(name, value);
          } else {
            own.put(name, value);
          }
        });
    S3aSettings settings = new S3aSettings(hadoop, uri.split("/", -1)[2]);
    // An identity is taken whole from one side, or a key could meet another's token.
    if (own.keySet().stream()
        .noneMatch(
            name -> name.matches(".*(access_key|profile|role_arn|skip_signature|credentials).*"))) {
      settings.addIdentity();
    }
    settings.addEndpoint();
    settings.addEncryption();
    settings.options.keySet().removeIf(name -> own.containsKey(name.substring("aws_".length())));
    settings.options.putAll(own);
    return settings.options;
  }

  private void addIdentity() {
    List<String> providers = List.of(get("aws.credentials.provider").orElse("").split("[,\\s]+"));
    if (providers.get(0).endsWith(".AnonymousAWSCredentialsProvider")) {
      options.put("aws_skip_signature", "true");
      return;
    }
    for (String provider : providers) {
      if (!provider.isEmpty()
          && !provider.contains("Anonymous")
          && !FOLLOWED.matcher(provider).matches()) {
        // Going on without it could be going on as someone else.
        throw new UnsupportedException(
            "Tarn can't run the credentials provider "
                + provider
                + "; give it keys, a profile or a web identity as storage options");
      }
    }
    if (providers.stream()
        .anyMatch(provider -> provider.matches("|.*\\.(Simple|Temporary)AWS.*"))) {
      copy("access.key", "aws_access_key_id");
      copy("secret.key", "aws_secret_access_key");
      copy("session.token", "aws_session_token");
    }
  }

  private void addEndpoint() {
    copy("endpoint.region", "aws_region");
    String scheme =
        get("connection.ssl.enabled").map(Boolean::valueOf).orElse(true) ? "https://" : "http://";
    // The region of AWS's central endpoint is the bucket's to say.
    get("endpoint")
        .filter(endpoint -> !endpoint.matches("(https://)?s3.amazonaws.com"))
        .ifPresent(
            endpoint -> {
              options.put("aws_endpoint", endpoint.contains("://") ? endpoint : scheme + endpoint);
              Matcher regional =
                  Pattern.compile(".*\\bs3[.-]([a-z]+(-[a-z]+)+-\\d)\\..*amazonaws.com.*")
                      .matcher(endpoint);
              if (regional.matches()) {
                options.putIfAbsent("aws_region", regional.group(1));
              }
            });
    get("requester.pays.enabled")
        .filter(Boolean::parseBoolean)
        .ifPresent(pays -> options.put("aws_request_payer", "true"));
  }

  /** A setting that was dropped would store the rows with less protection than was asked for. */
  private void addEncryption() {
    Optional<String> key = get("encryption.key").or(() -> get("server-side-encryption.key"));
    get("encryption.algorithm")
        .or(() -> get("server-side-encryption-algorithm"))
        .ifPresent(
            algorithm -> {
              String kind =
                  switch (algorithm) {
                    case "AES256" -> "AES256";
                    case "SSE-KMS" -> "aws:kms";
                    case "DSSE-KMS" -> "aws:kms:dsse";
                    case "SSE-C" -> "sse-c";
                    default ->
                        throw new UnsupportedException(
                            "Tarn has no encryption of the kind " + algorithm);
                  };
              options.put("aws_server_side_encryption", kind);
              key.ifPresent(
                  given ->
                      options.put(
                          kind.equals("sse-c")
                              ? "aws_sse_customer_key_base64"
                              : "aws_sse_kms_key_id",
                          given));
            });
  }

  private void copy(String setting, String option) {
    get(setting).ifPresent(value -> options.put(option, value));
  }

  /** The bucket's own setting comes first. Either may be in one of Hadoop's credential stores. */
  private Optional<String> get(String setting) {
    try {
      char[] own = hadoop.getPassword(PREFIX + "bucket." + bucket + "." + setting);
      return Optional.ofNullable(own != null ? own : hadoop.getPassword(PREFIX + setting))
          .map(value -> new String(value).strip())
          .filter(value -> !value.isEmpty());
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
  }
}
