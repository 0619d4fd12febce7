package dev.tarn.cli;

import dev.tarn.Lookup;
import dev.tarn.Row;
import dev.tarn.Table;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "get",
    description = "Print the rows with these keys. Binary keys and values are Base64.")
final class GetCommand extends TableCommand {
  @Parameters(index = "1..*", arity = "1..*", paramLabel = "KEY")
  List<String> keys;

  @Mixin ReadOptions read;

  @Override
  void run(Table table) {
    Lookup lookup = read.select(table.lookup().source(read.source), Lookup::select);
    List<Optional<Row>> rows = lookup.getAll(KeyText.parseAll(keys, table));
    for (int at = 0; at < keys.size(); at++) {
      if (rows.get(at).isPresent()) {
        console().output().print(rows.get(at).get());
      } else {
        console().errors().println("tarn: no row has the key " + keys.get(at));
        exitCode = Main.KEY_MISSING;
      }
    }
  }
}
