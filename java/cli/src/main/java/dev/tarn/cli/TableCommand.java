package dev.tarn.cli;

import dev.tarn.Table;
import java.io.IOException;

/** A command on an open table. */
abstract class TableCommand extends UriCommand {
  abstract void run(Table table) throws IOException, InterruptedException;

  @Override
  final void run() throws IOException, InterruptedException {
    try (Table table = open()) {
      run(table);
    }
  }

  Table open() {
    return session.open(uri, options());
  }
}
