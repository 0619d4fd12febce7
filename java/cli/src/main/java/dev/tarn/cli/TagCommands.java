package dev.tarn.cli;

import dev.tarn.Row;
import dev.tarn.Table;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "tag",
    description = "Name versions, which cleanup then spares.",
    subcommands = {
      TagCommands.Create.class,
      TagCommands.Move.class,
      TagCommands.Delete.class,
      TagCommands.ListAll.class
    })
final class TagCommands {

  abstract static class OnOne extends TableCommand {
    @Parameters(index = "1", paramLabel = "NAME")
    String name;
  }

  abstract static class Put extends OnOne {
    @Option(
        names = "--version",
        paramLabel = "N",
        description = "This version, and not the table as it is now.")
    @Nullable Long version;
  }

  @Command(
      name = "create",
      description = "Name the table as it is now.",
      footer = "tarn tag create photos before")
  static final class Create extends Put {
    @Override
    void run(Table table) throws IOException {
      printVersion(version == null ? table.createTag(name) : table.createTag(name, version));
    }
  }

  @Command(
      name = "move",
      description = "Point a tag at the table as it is now.",
      footer = "tarn tag move photos before --version 3")
  static final class Move extends Put {
    @Override
    void run(Table table) throws IOException {
      printVersion(version == null ? table.moveTag(name) : table.moveTag(name, version));
    }
  }

  @Command(name = "delete", description = "Delete a tag.", footer = "tarn tag delete photos before")
  static final class Delete extends OnOne {
    @Override
    void run(Table table) {
      table.deleteTag(name);
    }
  }

  @Command(
      name = "list",
      description = "List the tags, oldest first.",
      footer = "tarn tag list photos")
  static final class ListAll extends TableCommand {
    @Override
    void run(Table table) throws IOException {
      printAll(
          table.tags().entrySet().stream()
              .map(tag -> Row.builder().set("tag", tag.getKey()).set("version", tag.getValue())));
    }
  }
}
