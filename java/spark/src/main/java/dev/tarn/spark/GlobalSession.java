package dev.tarn.spark;

import dev.tarn.Session;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkEnv;

/** Sets Tarn's global session up from Spark's settings, once in each JVM. */
final class GlobalSession {
  private static final String PREFIX = "spark.tarn.";

  private static boolean isConfigured;

  private GlobalSession() {}

  static synchronized Session get() {
    SparkEnv spark = SparkEnv.get();
    if (!isConfigured && spark != null) {
      for (var setting : spark.conf().getAllWithPrefix(PREFIX)) {
        setUnlessGiven(setting._1(), setting._2());
      }
      cores(spark).ifPresent(cores -> setUnlessGiven("cpu_threads", cores));
      isConfigured = true;
    }
    return Session.global();
  }

  /** The JVM would count all of the host's, which many executors share. */
  private static Optional<String> cores(SparkEnv spark) {
    Matcher local =
        Pattern.compile("local\\[(\\d+).*").matcher(spark.conf().get("spark.master", ""));
    if (local.matches()) {
      return Optional.of(local.group(1));
    }
    String name =
        spark.executorId().equals("driver") ? "spark.driver.cores" : "spark.executor.cores";
    boolean defaultsToOne =
        !spark.executorId().equals("driver")
            && spark.conf().get("spark.master", "").matches("yarn|k8s:.*");
    return Optional.of(spark.conf().get(name, defaultsToOne ? "1" : ""))
        .filter(cores -> !cores.isEmpty());
  }

  private static void setUnlessGiven(String name, String value) {
    if (System.getenv("TARN_" + name.toUpperCase(Locale.ROOT)) == null) {
      System.getProperties().putIfAbsent("tarn." + name, value);
    }
  }
}
