package dev.tarn.bench;

import dev.tarn.Session;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Fixtures;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Server;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/**
 * Where a run's tables are. {@link Main} decides, and JMH's forks inherit it as system properties.
 */
final class Rig {
  static final Path FOLDER = Path.of("build", "bench");
  static final String RUN_ID = "tarn.bench.run";
  static final String SERVER_PORT = "tarn.bench.port";
  static final String FRONT_PORT = "tarn.bench.front";
  static final String BASE_VARIABLE = "TARN_BENCH_BASE";

  private Rig() {}

  static Base local() {
    return Base.local(FOLDER.resolve("tables"));
  }

  /** Returns the configured base, or else the run's own server. */
  static Base s3() {
    String configured = System.getenv(BASE_VARIABLE);
    if (configured == null) {
      return new Base("s3://" + S3Server.BUCKET, S3Server.options(Integer.getInteger(SERVER_PORT)));
    }
    Map<String, String> options = new HashMap<>(Map.of("allow_http", "true"));
    for (String name :
        List.of("AWS_ENDPOINT", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")) {
      options.put(
          name.toLowerCase(Locale.ROOT),
          Objects.requireNonNull(System.getenv(name), BASE_VARIABLE + " needs " + name));
    }
    options.compute("aws_session_token", (name, none) -> System.getenv("AWS_SESSION_TOKEN"));
    return new Base(configured, options);
  }

  /** Returns S3 through a front that adds the delay, or directly if there is none to add. */
  static Base s3(int delayMillis) {
    return delayMillis == 0 ? s3() : through(Integer.getInteger(FRONT_PORT));
  }

  static boolean canAddDelay() {
    return Integer.getInteger(SERVER_PORT) != null;
  }

  static S3Front front(int delayMillis) {
    S3Front front = new S3Front(Integer.getInteger(SERVER_PORT));
    front.setDelay(Duration.ofMillis(delayMillis));
    return front;
  }

  static Base through(int frontPort) {
    return new Base(s3().uri(), S3Server.options(frontPort));
  }

  /** They have a session of their own, so that they warm nothing that is measured. */
  static Fixtures fixtures(Base base) {
    return new Fixtures(Session.builder().build(), base, System.getProperty(RUN_ID));
  }

  static void require(boolean condition) {
    if (!condition) {
      throw new IllegalStateException("a benchmark got a wrong answer");
    }
  }
}
