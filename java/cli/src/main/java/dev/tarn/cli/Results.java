package dev.tarn.cli;

import dev.tarn.Row;
import java.io.IOException;

/** Takes a command's rows, in one {@link Format}. */
interface Results {
  void add(Row row) throws IOException;

  /** Writes what is held back. */
  void finish() throws IOException;
}
