package dev.tarn;

import java.util.List;
import java.util.Optional;

/** A WAL generation whose rows were given up. See {@link Table#setAsideCorruptGenerations}. */
public final class SetAsideGeneration {
  private final String name;
  private final String problem;
  private final Optional<String> copyUri;
  private final Optional<List<Object>> keys;

  SetAsideGeneration(Bridge.SetAside generation) {
    name = generation.name();
    problem = generation.problem();
    copyUri = Optional.ofNullable(generation.uri());
    keys = Optional.ofNullable(generation.keys());
  }

  /** Returns its name within the table's folder. */
  public String name() {
    return name;
  }

  public String problem() {
    return problem;
  }

  /** Returns where its bytes are kept until the table is dropped. Empty if it was missing. */
  public Optional<String> copyUri() {
    return copyUri;
  }

  /** Returns the keys of its rows, for ingesting them again. Empty if they can't be read either. */
  public Optional<List<Object>> keys() {
    return keys;
  }

  @Override
  public String toString() {
    return "name=%s, problem=%s, copyUri=%s, keys=%s".formatted(name, problem, copyUri, keys);
  }
}
