package niddy.referee;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;

/** Reaches the members that only Hadoop's own threads and tests are meant to use. */
final class Private {
  private record Member(Class<?> type, String name) {}

  private static final Map<Member, Field> FIELDS = new HashMap<>();
  private static final Map<Member, Method> METHODS = new HashMap<>();

  private Private() {}

  @SuppressWarnings("unchecked")
  static <T> T field(Object owner, String name) {
    try {
      return (T) findField(owner, name).get(owner);
    } catch (IllegalAccessException refused) {
      throw new LinkageError(name, refused);
    }
  }

  static void set(Object owner, String name, Object value) {
    try {
      findField(owner, name).set(owner, value);
    } catch (IllegalAccessException refused) {
      throw new LinkageError(name, refused);
    }
  }

  @SuppressWarnings("unchecked")
  static <T> T call(Object owner, String name, Object... arguments) {
    try {
      return (T) findMethod(owner, name, arguments.length).invoke(owner, arguments);
    } catch (InvocationTargetException thrown) {
      throw new IllegalStateException(thrown.getCause());
    } catch (IllegalAccessException refused) {
      throw new LinkageError(name, refused);
    }
  }

  private static Field findField(Object owner, String name) {
    return FIELDS.computeIfAbsent(new Member(owner.getClass(), name), member -> {
      for (Class<?> type = member.type(); type != null; type = type.getSuperclass()) {
        for (Field field : type.getDeclaredFields()) if (field.getName().equals(name) && field.trySetAccessible()) return field;
      }
      throw new NoSuchFieldError(name);
    });
  }

  private static Method findMethod(Object owner, String name, int parameters) {
    return METHODS.computeIfAbsent(new Member(owner.getClass(), name), member -> {
      for (Class<?> type = member.type(); type != null; type = type.getSuperclass()) {
        for (Method method : type.getDeclaredMethods()) {
          if (method.getName().equals(name) && method.getParameterCount() == parameters && method.trySetAccessible()) return method;
        }
      }
      throw new NoSuchMethodError(name);
    });
  }
}
