package dev.tarn.bench.peers;

import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;

/** DuckDB, in memory and on all cores. */
public final class DuckDb {
  private DuckDb() {}

  /**
   * Writes the rows of a query to a file, in the format that its name ends in. Parquet is Snappy's.
   */
  public static Path copy(String query, Path file) {
    try (var connection = DriverManager.getConnection("jdbc:duckdb:");
        var statement = connection.createStatement()) {
      statement.execute("SET autoinstall_known_extensions = false");
      statement.execute("COPY (" + query + ") TO " + quoted(file));
      return file;
    } catch (SQLException failure) {
      throw new IllegalStateException(failure);
    }
  }

  public static String rowsOf(Path file) {
    return "FROM " + quoted(file);
  }

  private static String quoted(Path file) {
    return "'" + file.toString().replace("'", "''") + "'";
  }
}
