package niddy.referee;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/** Reaches the members that only Hadoop's own threads and tests are meant to use. */
final class Private {
  private Private() {}

  @SuppressWarnings("unchecked")
  static <T> T field(Object owner, String name) {
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      try {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return (T) field.get(owner);
      } catch (ReflectiveOperationException inherited) {
        continue;
      }
    }
    throw new NoSuchFieldError(name);
  }

  @SuppressWarnings("unchecked")
  static <T> T call(Object owner, String name, Object... arguments) {
    for (Method method : owner.getClass().getDeclaredMethods()) {
      if (!method.getName().equals(name) || method.getParameterCount() != arguments.length) continue;
      try {
        method.setAccessible(true);
        return (T) method.invoke(owner, arguments);
      } catch (InvocationTargetException thrown) {
        throw new IllegalStateException(thrown.getCause());
      } catch (IllegalAccessException refused) {
        throw new LinkageError(name, refused);
      }
    }
    throw new NoSuchMethodError(name);
  }
}
