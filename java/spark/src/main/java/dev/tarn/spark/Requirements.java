package dev.tarn.spark;

import org.apache.spark.package$;

/**
 * Refuses, in plain words, a Java or a Spark that the bundle can't run on. It is compiled for Java
 * 8, where Tarn's own exceptions can't be loaded.
 */
final class Requirements {
  private Requirements() {}

  static void check() {
    checkJava(System.getProperty("java.specification.version"));
    checkSpark(package$.MODULE$.SPARK_VERSION(), TarnCatalog.SPARK_LINE);
  }

  /** Java 8 calls itself 1.8, and later ones have a whole number. */
  static void checkJava(String version) {
    if (Double.parseDouble(version) < 17) {
      throw new UnsupportedOperationException(
          "Tarn needs Java 17 or later, but Spark runs on Java "
              + version
              + "; set JAVA_HOME for the driver and the executors");
    }
  }

  /** A bundle runs on its own line, and on the later lines of the same major version. */
  static void checkSpark(String version, String line) {
    String[] running = version.split("\\D", -1);
    String[] built = line.split("\\D", -1);
    if (!running[0].equals(built[0]) || Integer.parseInt(running[1]) < Integer.parseInt(built[1])) {
      throw new UnsupportedOperationException(
          "this jar of Tarn's is for Spark "
              + line
              + ", and can't run on Spark "
              + version
              + "; Spark 3.5 takes tarn-spark-3.5_2.12, and Spark 4 takes tarn-spark-4.0_2.13");
    }
  }
}
