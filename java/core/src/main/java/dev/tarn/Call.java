package dev.tarn;

import dev.tarn.internal.WireReader;
import java.util.List;
import java.util.function.Function;

/** A native call with its arguments. {@code Bridge} makes one, and a {@link Handle} sends it. */
final class Call<T> {
  final int code;
  final byte[] request;

  /** Objects that the request names. Garbage collection must not release them before it is read. */
  final List<Object> needed;

  private final Function<WireReader, T> readResult;

  Call(int code, byte[] request, List<Object> needed, Function<WireReader, T> readResult) {
    this.needed = needed;
    this.code = code;
    this.request = request;
    this.readResult = readResult;
  }

  <U> Call<U> map(Function<T, U> convert) {
    return new Call<>(code, request, needed, readResult.andThen(convert));
  }

  /** Throws the error, if the reply is one. */
  T result(byte[] reply) {
    return read(reply, readResult);
  }

  /** Like {@link #result}, for later. It does not keep the request in the heap meanwhile. */
  Function<byte[], T> replyReader() {
    Function<WireReader, T> onSuccess = readResult;
    return reply -> read(reply, onSuccess);
  }

  private static <T> T read(byte[] reply, Function<WireReader, T> readResult) {
    WireReader reader = new WireReader(reply);
    boolean hasFailed = reader.flag();
    if (hasFailed) {
      throw Errors.exception(Bridge.readFailure(reader));
    }
    return readResult.apply(reader);
  }
}
