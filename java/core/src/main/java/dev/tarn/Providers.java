package dev.tarn;

import dev.tarn.internal.WireWriter;
import java.lang.ref.WeakReference;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Gives each {@link CredentialsProvider} a number that native code asks for it by. */
final class Providers {
  /** As many as a session has stores. */
  private static final int MAX_RECENT = 256;

  /** Whoever may still need a provider holds this, which for equal ones is the same. */
  record Numbered(long number, CredentialsProvider provider) {}

  private static final Map<CredentialsProvider, WeakReference<Numbered>> KNOWN =
      new WeakHashMap<>();

  /** A store outlives its tables, for their background merges and the next open. */
  private static final Map<Long, Numbered> RECENT = new LinkedHashMap<>();

  private static long lastNumber;

  private Providers() {}

  static synchronized Numbered of(CredentialsProvider provider) {
    WeakReference<Numbered> known = KNOWN.get(provider);
    Numbered numbered = known == null ? null : known.get();
    if (numbered == null) {
      numbered = new Numbered(++lastNumber, provider);
      KNOWN.remove(provider);
      KNOWN.put(provider, new WeakReference<>(numbered));
    }
    return numbered;
  }

  static synchronized WireWriter write(WireWriter request, Numbered numbered) {
    RECENT.remove(numbered.number());
    RECENT.put(numbered.number(), numbered);
    if (RECENT.size() > MAX_RECENT) {
      RECENT.remove(RECENT.keySet().iterator().next());
    }
    return request.writeLong(numbered.number());
  }

  /** Runs the provider on this thread. */
  static void answer(long number, long request) {
    Call<Bridge.Done> answer;
    try {
      Credentials credentials =
          Objects.requireNonNull(find(number), "it is no longer in use").provider().fetch();
      var given =
          new Bridge.Answer.Given(Objects.requireNonNull(credentials, "it gave null").toBridge());
      answer = Bridge.supplyCredentials(request, given);
    } catch (Exception | Error failure) {
      answer = Bridge.supplyCredentials(request, new Bridge.Answer.Failed(failure.toString()));
    }
    Handle.callStatic(answer);
  }

  private static synchronized @Nullable Numbered find(long number) {
    return KNOWN.values().stream()
        .map(WeakReference::get)
        .filter(known -> known != null && known.number() == number)
        .findAny()
        .orElse(null);
  }
}
